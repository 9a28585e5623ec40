{
 "title": "A study",
 "question": "Does it hold?",
 "expect": "It does.",
 "seed": 1,
 "format": 2,
 "arms": {
  "new": {
   "python": "app/arm.py:answer"
  },
  "dice": {
   "trivial": "random"
  }
 },
 "endpoints": {
  "sums": {
   "items": 8,
   "stratify": "topic",
   "slices": [
    "topic"
   ]
  },
  "brief": {
   "items": 4
  },
  "options": {
   "items": "all"
  },
  "requests": {
   "items": "all"
  }
 },
 "rules": [
  {
   "id": "floor",
   "metric": "sums.accuracy",
   "arm": "new",
   "at_least": 0.2
  }
 ]
}