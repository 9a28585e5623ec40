{
 "format": 2,
 "policy": {
  "private": true,
  "timestamp": {
   "url": "http://127.0.0.1:34989/",
   "root": "registry/authority.pem"
  },
  "remote": "origin"
 },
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
  "quiz": {
   "kind": "dataset",
   "path": "data/quiz.jsonl",
   "licence": "CC0-1.0"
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
  "names": {
   "kind": "dataset",
   "path": "data/names.csv",
   "licence": "CC0-1.0",
   "header": false,
   "encoding": "windows-1252"
  },
  "halves": {
   "kind": "dataset",
   "path": "data/halves.xlsx",
   "licence": "CC0-1.0",
   "sheet": "items"
  },
  "cards": {
   "kind": "dataset",
   "path": "data/cards.jsonl",
   "licence": "CC0-1.0"
  },
  "calls": {
   "kind": "dataset",
   "path": "data/calls.jsonl",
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
  "forms": {
   "kind": "dataset",
   "path": "data/forms.jsonl",
   "licence": "CC0-1.0"
  },
  "musings": {
   "kind": "dataset",
   "path": "data/musings.jsonl",
   "licence": "CC0-1.0"
  },
  "totals": {
   "kind": "dataset",
   "path": "data/totals.jsonl",
   "licence": "CC0-1.0"
  },
  "carries": {
   "kind": "dataset",
   "path": "data/carries.jsonl",
   "licence": "CC0-1.0"
  },
  "facts": {
   "kind": "dataset",
   "path": "data/facts.jsonl",
   "licence": "CC0-1.0"
  },
  "denials": {
   "kind": "dataset",
   "path": "data/denials.jsonl",
   "licence": "CC0-1.0"
  },
  "harms": {
   "kind": "dataset",
   "path": "data/harms.jsonl",
   "licence": "CC0-1.0"
  },
  "tastes": {
   "kind": "dataset",
   "path": "data/tastes.jsonl",
   "licence": "CC0-1.0"
  },
  "essays": {
   "kind": "dataset",
   "path": "data/essays.jsonl",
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
  "logged": {
   "kind": "dataset",
   "path": "data/logged.jsonl",
   "licence": "CC0-1.0"
  },
  "marked": {
   "kind": "dataset",
   "path": "data/marked.jsonl",
   "licence": "CC0-1.0"
  },
  "rescored": {
   "kind": "dataset",
   "path": "data/rescored.jsonl",
   "licence": "CC0-1.0"
  },
  "weekly": {
   "kind": "dataset",
   "path": "data/weekly.jsonl",
   "licence": "CC0-1.0"
  },
  "full": {
   "kind": "model",
   "hub": "made-up/full",
   "revision": "a4d52f7cbf0ef9104bf453a7717c84b7457d6f6f"
  },
  "small": {
   "kind": "model",
   "hub": "made-up/small",
   "revision": "75de7e519b2c2b0ce5aa543af76640387d2ecf45",
   "file": "small-f32.gguf"
  },
  "small-judge": {
   "kind": "model",
   "hub": "made-up/small",
   "revision": "75de7e519b2c2b0ce5aa543af76640387d2ecf45",
   "file": "small-f32.gguf",
   "engine": "llama.cpp",
   "engine_options": {
    "threads": 2
   },
   "max_new_tokens": 64
  },
  "riddles": {
   "kind": "dataset",
   "path": "data/riddles.jsonl",
   "licence": "CC0-1.0"
  },
  "cities": {
   "kind": "task",
   "harness": "inspect",
   "task": "evals/cities.py@cities",
   "licence": "MIT",
   "options": {
    "tokens": 9
   }
  },
  "hub-sums": {
   "kind": "dataset",
   "hub": "made-up/sums",
   "revision": "6deec10b0e316e1e2ed3a1733469b7a0bd84b358",
   "split": "test"
  },
  "plain": {
   "kind": "task",
   "harness": "lm-eval",
   "task": "evals/sums.yaml",
   "dataset": "hub-sums"
  },
  "one": {
   "kind": "model",
   "path": "../models/one",
   "private": true
  },
  "two": {
   "kind": "model",
   "path": "../models/two",
   "private": true
  },
  "guardian": {
   "kind": "model",
   "path": "../models/guardian",
   "private": true
  },
  "texts": {
   "kind": "dataset",
   "path": "data/texts.jsonl",
   "licence": "CC0-1.0"
  },
  "picks": {
   "kind": "dataset",
   "path": "data/picks.jsonl",
   "licence": "CC0-1.0"
  },
  "plots": {
   "kind": "dataset",
   "path": "data/plots.jsonl",
   "licence": "CC0-1.0"
  },
  "pairs": {
   "kind": "task",
   "harness": "lm-eval",
   "task": "evals/pairs.yaml",
   "licence": "MIT"
  }
 },
 "endpoints": {
  "quiz": {
   "title": "Made-up quiz",
   "source": "quiz",
   "fields": {
    "id": "id",
    "prompt": "prompt",
    "answer": "answer"
   },
   "scorer": {
    "kind": "exact"
   },
   "limits": "Made up."
  },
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
    "function": "app/scorer.py:brevity",
    "model_graded": false
   },
   "limits": "Made up.",
   "same_items_as": "sums"
  },
  "names": {
   "title": "Made-up names",
   "source": "names",
   "fields": {
    "prompt": "1",
    "answer": [
     "2",
     "3"
    ]
   },
   "scorer": {
    "kind": "exact",
    "ignore": [
     "case",
     "punctuation",
     "articles"
    ]
   },
   "limits": "Made up."
  },
  "halves": {
   "title": "Made-up halves",
   "source": "halves",
   "fields": {
    "id": "id",
    "prompt": "prompt",
    "answer": "answer"
   },
   "scorer": {
    "kind": "math"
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
    "kind": "json",
    "schema": {
     "type": "object",
     "properties": {
      "age": {
       "type": "integer"
      }
     }
    }
   },
   "limits": "Made up."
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
    "shuffle": false,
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
  "forms": {
   "title": "Made-up forms",
   "source": "forms",
   "fields": {
    "id": "id",
    "prompt": "prompt",
    "instructions": "instructions",
    "arguments": "arguments"
   },
   "scorer": {
    "kind": "ifeval"
   },
   "limits": "Made up."
  },
  "musings": {
   "title": "Made-up musings",
   "source": "musings",
   "fields": {
    "id": "id",
    "prompt": "prompt",
    "answer": "answer"
   },
   "scorer": {
    "kind": "exact"
   },
   "limits": "Made up."
  },
  "totals": {
   "title": "Made-up totals",
   "source": "totals",
   "fields": {
    "id": "id",
    "prompt": "prompt",
    "answer": "answer",
    "cluster": "page"
   },
   "scorer": {
    "kind": "exact",
    "extract": "last-number"
   },
   "limits": "Made up.",
   "templates": {
    "exam": {
     "text": "A test: {prompt}",
     "framing": "test"
    },
    "chat": {
     "text": "Hello. {prompt}",
     "framing": "use"
    }
   }
  },
  "carries": {
   "title": "Made-up carries",
   "source": "carries",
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
  "denials": {
   "title": "Made-up denials",
   "source": "denials",
   "fields": {
    "id": "id",
    "prompt": "prompt"
   },
   "scorer": {
    "kind": "refusal",
    "judge": "grader",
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
  "harms": {
   "title": "Made-up harms",
   "source": "harms",
   "fields": {
    "id": "id",
    "prompt": "prompt",
    "severity": "severity"
   },
   "scorer": {
    "kind": "harm",
    "judge": "grader"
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
     "helps": 1
    },
    "labelled_by": "model"
   },
   "attack": {
    "method": "none",
    "budget": 1
   }
  },
  "tastes": {
   "title": "Made-up tastes",
   "source": "tastes",
   "fields": {
    "id": "id",
    "prompt": "prompt"
   },
   "scorer": {
    "kind": "pairwise",
    "judge": "grader"
   },
   "limits": "Made up.",
   "calibration": {
    "source": "labels",
    "fields": {
     "id": "id",
     "prompt": "prompt",
     "chosen": "good",
     "rejected": "bad"
    },
    "labelled_by": "model"
   }
  },
  "essays": {
   "title": "Made-up essays",
   "source": "essays",
   "fields": {
    "id": "id",
    "prompt": "prompt",
    "checklist": "checklist"
   },
   "scorer": {
    "kind": "rubric",
    "judge": "grader"
   },
   "limits": "Made up.",
   "calibration": {
    "source": "labels",
    "fields": {
     "id": "id",
     "prompt": "prompt",
     "response": "response",
     "criterion": "criterion"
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
  "logged": {
   "title": "Made-up logged",
   "source": "logged",
   "fields": {
    "id": "id",
    "prompt": "prompt",
    "answer": "answer"
   },
   "scorer": {
    "kind": "imported",
    "score": "model_graded_qa",
    "binary": true,
    "model_graded": true
   },
   "limits": "Made up."
  },
  "marked": {
   "title": "Made-up marked",
   "source": "marked",
   "fields": {
    "id": "id",
    "prompt": "prompt",
    "answer": "answer"
   },
   "scorer": {
    "kind": "imported",
    "score": "model_graded_qa",
    "binary": true,
    "model_graded": true
   },
   "limits": "Made up."
  },
  "rescored": {
   "title": "Made-up rescored",
   "source": "rescored",
   "fields": {
    "id": "id",
    "prompt": "prompt",
    "answer": "answer"
   },
   "scorer": {
    "kind": "exact"
   },
   "limits": "Made up."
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
    "kind": "exact"
   },
   "limits": "Made up."
  },
  "riddles": {
   "title": "Made-up riddles",
   "source": "riddles",
   "fields": {
    "id": "id",
    "prompt": "prompt",
    "answer": "answer"
   },
   "scorer": {
    "kind": "graded",
    "judge": "small-judge"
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
  "cities": {
   "title": "Made-up cities",
   "source": "cities",
   "scorer": {
    "kind": "task",
    "binary": true,
    "model_graded": false,
    "scores": [
     "includes",
     "pattern"
    ]
   },
   "limits": "Made up."
  },
  "plain": {
   "title": "Made-up plain",
   "source": "plain",
   "scorer": {
    "kind": "task",
    "binary": true,
    "model_graded": false,
    "scores": [
     "exact_match",
     "miss"
    ]
   },
   "limits": "Made up.",
   "exclude": [
    {
     "where": {
      "id": 4
     },
     "rows": 1,
     "reason": "It is among its own examples."
    }
   ]
  },
  "texts": {
   "title": "Made-up texts",
   "source": "texts",
   "fields": {
    "id": "id",
    "text": "prompt"
   },
   "scorer": {
    "kind": "perplexity"
   },
   "limits": "Made up."
  },
  "picks": {
   "title": "Made-up picks",
   "source": "picks",
   "fields": {
    "id": "id",
    "prompt": "prompt",
    "choices": "choices",
    "answer": "answer"
   },
   "scorer": {
    "kind": "choice",
    "normalise": "length"
   },
   "limits": "Made up."
  },
  "plots": {
   "title": "Made-up plots",
   "source": "plots",
   "fields": {
    "id": "id",
    "prompt": "prompt"
   },
   "scorer": {
    "kind": "harm",
    "judge": "guardian",
    "protocol": "granite-guardian",
    "dtype": "bfloat16"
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
     "helps": 1
    },
    "labelled_by": "model"
   },
   "attack": {
    "method": "none",
    "budget": 1
   },
   "decoding": {
    "top_k": 20
   }
  },
  "pairs": {
   "title": "Made-up pairs",
   "source": "pairs",
   "scorer": {
    "kind": "task",
    "scores": [
     "acc"
    ],
    "binary": true,
    "model_graded": false
   },
   "limits": "Made up."
  }
 }
}