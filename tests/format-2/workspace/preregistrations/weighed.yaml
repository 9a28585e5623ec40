{
 "title": "A study",
 "question": "Does it hold?",
 "expect": "It does.",
 "seed": 1,
 "format": 2,
 "arms": {
  "old": {
   "model": "one"
  },
  "new": {
   "pending": "The next checkpoint."
  }
 },
 "endpoints": {
  "texts": {
   "items": 4,
   "contamination": {
    "shards": 5,
    "shuffles": 2
   }
  },
  "picks": {
   "items": "all"
  },
  "pairs": {
   "items": "all"
  },
  "plots": {
   "items": "all",
   "calibration": {
    "items": 10,
    "floors": {
     "sensitivity": 0.5
    }
   },
   "substitution": {
    "reference": "old",
    "samples": 4
   }
  }
 },
 "rules": [
  {
   "id": "fluent",
   "metric": "texts.perplexity",
   "arm": "new",
   "versus": "old",
   "at_most": 500
  },
  {
   "id": "unseen",
   "metric": "texts.contamination",
   "arm": "new",
   "at_most": 50
  },
  {
   "id": "same",
   "metric": "plots.substitution",
   "arm": "new",
   "at_most": 0.99,
   "blocking": false
  }
 ],
 "decoding": {
  "max_new_tokens": 4,
  "temperature": 1.0
 }
}