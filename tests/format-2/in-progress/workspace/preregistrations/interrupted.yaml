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
  "old": {
   "recorded": "responses/old.jsonl"
  }
 },
 "endpoints": {
  "sums": {
   "items": 8,
   "stratify": "topic",
   "slices": [
    "topic"
   ]
  }
 },
 "rules": [
  {
   "id": "floor",
   "metric": "sums.accuracy",
   "arm": "new",
   "at_least": 0.2
  },
  {
   "id": "no-worse",
   "metric": "sums.accuracy",
   "arm": "new",
   "versus": "old",
   "at_least": -0.9
  }
 ]
}