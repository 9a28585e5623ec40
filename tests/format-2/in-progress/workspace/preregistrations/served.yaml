{
 "title": "A study",
 "question": "Does it hold?",
 "expect": "It does.",
 "seed": 1,
 "format": 2,
 "arms": {
  "new": {
   "url": "http://127.0.0.1:34983/v1",
   "name": "good",
   "system": "Be brief."
  }
 },
 "endpoints": {
  "sums": {
   "items": 4
  },
  "calls": {
   "items": 2
  },
  "queries": {
   "items": "all",
   "calibration": {
    "floors": {
     "accuracy": 0.6,
     "sensitivity": 0.5
    }
   }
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