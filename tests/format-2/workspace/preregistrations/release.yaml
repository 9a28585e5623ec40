{
 "title": "A study",
 "question": "Does it hold?",
 "expect": "It does.",
 "seed": 1,
 "format": 2,
 "arms": {
  "new": {
   "pending": "This week's model.",
   "url": "http://127.0.0.1:34983/v1"
  },
  "old": {
   "url": "http://127.0.0.1:34983/v1",
   "name": "base",
   "reuse": true
  }
 },
 "endpoints": {
  "weekly": {
   "items": "all"
  }
 },
 "rules": [
  {
   "id": "floor",
   "metric": "weekly.accuracy",
   "arm": "new",
   "at_least": 0.7
  },
  {
   "id": "no-worse",
   "metric": "weekly.accuracy",
   "arm": "new",
   "versus": "old",
   "at_least": -0.4
  }
 ],
 "standing": true,
 "looks": 2
}