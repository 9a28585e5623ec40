{
 "title": "A study",
 "question": "Does it hold?",
 "expect": "It does.",
 "seed": 1,
 "decoding": {
  "max_new_tokens": 4,
  "temperature": 1.0
 },
 "arms": {
  "old": {
   "model": "one"
  },
  "new": {
   "pending": "The next checkpoint.",
   "system": "Be brief."
  }
 },
 "endpoints": {
  "texts": {
   "items": 6,
   "contamination": {
    "shards": 5,
    "shuffles": 2
   }
  },
  "options": {
   "items": "all"
  },
  "forms": {
   "items": 6,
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
  }
 ]
}