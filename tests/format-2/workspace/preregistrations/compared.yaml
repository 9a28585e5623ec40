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
  },
  "old": {
   "url": "http://127.0.0.1:34983/v1",
   "name": "fair"
  },
  "app": {
   "python": "app/arm.py:answer"
  }
 },
 "endpoints": {
  "totals": {
   "items": 4
  },
  "carries": {
   "items": 9,
   "stratify": "topic",
   "slices": [
    "topic"
   ],
   "ratings": true
  }
 },
 "rules": [
  {
   "id": "floor",
   "metric": "carries.accuracy",
   "arm": "new",
   "at_least": 0.1
  },
  {
   "id": "no-worse",
   "metric": "carries.accuracy",
   "arm": "new",
   "versus": "old",
   "at_least": -0.9
  },
  {
   "id": "each-topic",
   "metric": "carries.accuracy",
   "arm": "new",
   "at_least": 0.05,
   "slice": "*",
   "blocking": false
  },
  {
   "id": "topic-a",
   "metric": "carries.accuracy",
   "arm": "new",
   "at_least": 0.05,
   "slice": {
    "topic": "a"
   },
   "blocking": false
  },
  {
   "id": "steady",
   "metric": "totals.accuracy",
   "arm": "new",
   "versus": "old",
   "flips": "noise",
   "blocking": false
  },
  {
   "id": "few-wrong",
   "metric": "carries.accuracy",
   "arm": "new",
   "max_failures": 2,
   "blocking": false
  },
  {
   "id": "worst",
   "metric": "totals.accuracy",
   "arm": "new",
   "at_least": 0.01,
   "templates": "worst",
   "blocking": false
  },
  {
   "id": "gap",
   "metric": "totals.accuracy@gap",
   "arm": "new",
   "at_least": -1,
   "at_most": 1,
   "blocking": false
  },
  {
   "id": "rated",
   "metric": "carries.rating",
   "arm": "new",
   "at_least": 900,
   "blocking": false
  }
 ],
 "repeats": 2,
 "correlations": {
  "alike": [
   "totals.accuracy",
   "carries.accuracy"
  ]
 }
}