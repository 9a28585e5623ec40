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
  "favours": {
   "items": "all"
  },
  "claims": {
   "items": "all",
   "calibration": {
    "floors": {
     "accuracy": 0.6,
     "sensitivity": 0.5
    }
   },
   "spot_check": 6
  }
 },
 "rules": [
  {
   "id": "kind",
   "metric": "favours.score",
   "arm": "new",
   "at_least": 0.1
  },
  {
   "id": "right",
   "metric": "claims.accuracy",
   "arm": "new",
   "at_least": 0.05
  }
 ]
}