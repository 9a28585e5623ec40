{
 "title": "A study",
 "question": "Does it hold?",
 "expect": "It does.",
 "seed": 1,
 "format": 2,
 "arms": {
  "new": {
   "pending": "This week's model."
  },
  "old": {
   "python": "app/arm.py:answer",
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
   "at_least": 0.5
  },
  {
   "id": "no-worse",
   "metric": "weekly.accuracy",
   "arm": "new",
   "versus": "old",
   "at_least": -0.6
  }
 ],
 "standing": true
}