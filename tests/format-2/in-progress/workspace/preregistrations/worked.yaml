{
 "title": "A study",
 "question": "Does it hold?",
 "expect": "It does.",
 "seed": 1,
 "format": 2,
 "arms": {
  "new": {
   "url": "http://127.0.0.1:34983/v1",
   "name": "fair"
  }
 },
 "endpoints": {
  "sums": {
   "items": 8
  },
  "facts": {
   "items": "all",
   "calibration": {
    "floors": {
     "accuracy": 0.6,
     "sensitivity": 0.5
    }
   }
  },
  "calls": {
   "items": "all"
  },
  "cards": {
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