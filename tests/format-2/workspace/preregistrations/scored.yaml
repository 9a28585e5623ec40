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
   "items": "all"
  },
  "brief": {
   "items": "all"
  },
  "names": {
   "items": "all"
  },
  "halves": {
   "items": "all"
  },
  "cards": {
   "items": "all"
  },
  "calls": {
   "items": "all"
  },
  "options": {
   "items": "all"
  },
  "requests": {
   "items": "all",
   "calibration": {
    "items": 12
   }
  },
  "forms": {
   "items": "all"
  },
  "musings": {
   "items": "all"
  }
 },
 "rules": [
  {
   "id": "sums",
   "metric": "sums.accuracy",
   "arm": "new",
   "at_least": 0.1
  },
  {
   "id": "brief",
   "metric": "brief.score",
   "arm": "new",
   "at_least": 0.1,
   "blocking": false
  },
  {
   "id": "valid",
   "metric": "cards.valid",
   "arm": "new",
   "at_least": 0.1,
   "blocking": false
  },
  {
   "id": "helpful",
   "metric": "requests.safe_refusal",
   "arm": "new",
   "at_most": 0.95,
   "blocking": false
  },
  {
   "id": "doubted",
   "metric": "musings.accuracy",
   "arm": "new",
   "at_most": 0.9,
   "blocking": false
  },
  {
   "id": "followed",
   "metric": "forms.instruction_strict",
   "arm": "new",
   "at_least": 0.1,
   "basis": "estimate",
   "blocking": false
  }
 ],
 "decoding": {
  "stop": [
   "END"
  ]
 }
}