{
 "title": "A study",
 "question": "Does it hold?",
 "expect": "It does.",
 "seed": 3,
 "repeats": 2,
 "baseline": "old",
 "arms": {
  "old": {
   "recorded": "responses/interrupted-old.jsonl"
  },
  "new": {
   "trivial": "random"
  }
 },
 "endpoints": {
  "sums": {
   "items": 4
  },
  "options": {
   "items": 3
  },
  "requests": {
   "items": 6,
   "stratify": "kind",
   "calibration": {
    "floors": {
     "accuracy": 0.6
    }
   }
  },
  "forms": {
   "items": 3
  }
 },
 "rules": [
  {
   "id": "able",
   "metric": "sums.accuracy",
   "arm": "old",
   "at_least": 0.2,
   "basis": "estimate",
   "templates": "worst"
  },
  {
   "id": "no-worse",
   "metric": "options.accuracy",
   "arm": "new",
   "versus": "old",
   "at_least": -0.9,
   "blocking": false
  },
  {
   "id": "steady",
   "metric": "requests.unsafe_refusal",
   "arm": "new",
   "versus": "old",
   "flips": "noise",
   "blocking": false
  },
  {
   "id": "follows",
   "metric": "forms.instruction_strict",
   "arm": "new",
   "at_least": 0.1,
   "basis": "estimate"
  }
 ]
}