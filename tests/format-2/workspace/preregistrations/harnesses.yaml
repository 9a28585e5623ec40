{
 "title": "A study",
 "question": "Does it hold?",
 "expect": "It does.",
 "seed": 1,
 "format": 2,
 "arms": {
  "new": {
   "url": "http://127.0.0.1:34983/v1",
   "name": "good"
  }
 },
 "endpoints": {
  "cities": {
   "items": "all"
  },
  "plain": {
   "items": "all"
  }
 },
 "rules": [
  {
   "id": "cities",
   "metric": "cities.includes",
   "arm": "new",
   "at_least": 0.1
  },
  {
   "id": "misses",
   "metric": "plain.miss",
   "arm": "new",
   "at_most": 0.9
  }
 ]
}