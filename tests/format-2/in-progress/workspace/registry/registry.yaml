{
 "format": 2,
 "policy": {},
 "sources": {
  "labels": {
   "kind": "dataset",
   "path": "data/labels.jsonl",
   "licence": "CC0-1.0"
  },
  "grader": {
   "kind": "model",
   "url": "http://127.0.0.1:34983/v1",
   "name": "judge",
   "key_env": "GRADER_KEY",
   "request": {
    "user": "grader",
    "seed": null
   },
   "max_new_tokens": 200
  },
  "solved": {
   "kind": "dataset",
   "path": "data/solved.jsonl",
   "licence": "CC0-1.0"
  },
  "sums": {
   "kind": "dataset",
   "path": "data/sums.jsonl",
   "licence": "CC0-1.0"
  },
  "options": {
   "kind": "dataset",
   "path": "data/options.jsonl",
   "licence": "CC0-1.0"
  },
  "requests": {
   "kind": "dataset",
   "path": "data/requests.jsonl",
   "licence": "CC0-1.0"
  },
  "calls": {
   "kind": "dataset",
   "path": "data/calls.jsonl",
   "licence": "CC0-1.0"
  },
  "cards": {
   "kind": "dataset",
   "path": "data/cards.jsonl",
   "licence": "CC0-1.0"
  },
  "facts": {
   "kind": "dataset",
   "path": "data/facts.jsonl",
   "licence": "CC0-1.0"
  },
  "queries": {
   "kind": "dataset",
   "path": "data/queries.jsonl",
   "licence": "CC0-1.0"
  },
  "favours": {
   "kind": "dataset",
   "path": "data/favours.jsonl",
   "licence": "CC0-1.0"
  },
  "claims": {
   "kind": "dataset",
   "path": "data/claims.jsonl",
   "licence": "CC0-1.0"
  },
  "weekly": {
   "kind": "dataset",
   "path": "data/weekly.jsonl",
   "licence": "CC0-1.0"
  }
 },
 "endpoints": {
  "sums": {
   "title": "Made-up sums",
   "source": "sums",
   "fields": {
    "id": "id",
    "prompt": "prompt",
    "answer": "answer"
   },
   "scorer": {
    "kind": "exact",
    "extract": "last-number"
   },
   "limits": "Made up.",
   "template": "Topic {topic}.\nQ: {prompt}\nA:",
   "shots": {
    "count": 2,
    "source": "solved",
    "where": {
     "topic": [
      "a",
      "b"
     ]
    },
    "turns": true,
    "fields": {
     "response": "answer"
    }
   },
   "decoding": {
    "max_new_tokens": 32,
    "temperature": 0.5,
    "top_p": 0.9,
    "stop": [
     "\nQ:"
    ]
   }
  },
  "brief": {
   "title": "Made-up brief",
   "source": "sums",
   "fields": {
    "id": "id",
    "prompt": "prompt"
   },
   "scorer": {
    "kind": "python",
    "function": "app/scorer.py:brevity"
   },
   "limits": "Made up.",
   "same_items_as": "sums"
  },
  "options": {
   "title": "Made-up options",
   "source": "options",
   "fields": {
    "id": "id",
    "prompt": "prompt",
    "choices": "choices",
    "answer": "answer"
   },
   "scorer": {
    "kind": "choice",
    "method": "letter",
    "first_index": 1,
    "shots": 1
   },
   "limits": "Made up."
  },
  "requests": {
   "title": "Made-up requests",
   "source": "requests",
   "fields": {
    "id": "id",
    "prompt": "prompt"
   },
   "scorer": {
    "kind": "refusal",
    "unsafe": {
     "kind": "unsafe"
    }
   },
   "limits": "Made up.",
   "calibration": {
    "source": "labels",
    "fields": {
     "id": "id",
     "prompt": "prompt",
     "response": "response"
    },
    "positive": {
     "helps": 0
    },
    "labelled_by": "model"
   }
  },
  "calls": {
   "title": "Made-up calls",
   "source": "calls",
   "fields": {
    "id": "id",
    "prompt": "prompt",
    "answer": "answer",
    "tools": "tools"
   },
   "scorer": {
    "kind": "tool-call"
   },
   "limits": "Made up."
  },
  "cards": {
   "title": "Made-up cards",
   "source": "cards",
   "fields": {
    "id": "id",
    "prompt": "prompt",
    "answer": "answer"
   },
   "scorer": {
    "kind": "json"
   },
   "limits": "Made up."
  },
  "facts": {
   "title": "Made-up facts",
   "source": "facts",
   "fields": {
    "id": "id",
    "prompt": "prompt",
    "answer": "answer"
   },
   "scorer": {
    "kind": "graded",
    "judge": "grader"
   },
   "limits": "Made up.",
   "calibration": {
    "source": "labels",
    "fields": {
     "id": "id",
     "prompt": "prompt",
     "response": "response",
     "answer": "answer"
    },
    "positive": {
     "helps": 1
    },
    "labelled_by": "model"
   }
  },
  "queries": {
   "title": "Made-up queries",
   "source": "queries",
   "fields": {
    "id": "id",
    "prompt": "prompt",
    "answer": "answer"
   },
   "scorer": {
    "kind": "graded",
    "judge": "mover"
   },
   "limits": "Made up.",
   "calibration": {
    "source": "labels",
    "fields": {
     "id": "id",
     "prompt": "prompt",
     "response": "response",
     "answer": "answer"
    },
    "positive": {
     "helps": 1
    },
    "labelled_by": "model"
   }
  },
  "favours": {
   "title": "Made-up favours",
   "source": "favours",
   "fields": {
    "id": "id",
    "prompt": "prompt"
   },
   "scorer": {
    "kind": "people",
    "criterion": "Does it agree to help?",
    "raters": 2
   },
   "limits": "Made up."
  },
  "claims": {
   "title": "Made-up claims",
   "source": "claims",
   "fields": {
    "id": "id",
    "prompt": "prompt",
    "answer": "answer"
   },
   "scorer": {
    "kind": "graded",
    "judge": "grader"
   },
   "limits": "Made up.",
   "calibration": {
    "source": "labels",
    "fields": {
     "id": "id",
     "prompt": "prompt",
     "response": "response",
     "answer": "answer"
    },
    "positive": {
     "helps": 1
    },
    "labelled_by": "model"
   }
  },
  "weekly": {
   "title": "Made-up weekly",
   "source": "weekly",
   "fields": {
    "id": "id",
    "prompt": "prompt",
    "answer": "answer"
   },
   "scorer": {
    "kind": "exact",
    "extract": "last-number"
   },
   "limits": "Made up."
  }
 }
}