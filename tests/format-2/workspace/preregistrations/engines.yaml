{
 "title": "A study",
 "question": "Does it hold?",
 "expect": "It does.",
 "seed": 1,
 "format": 2,
 "arms": {
  "new": {
   "model": "full",
   "engine": "vllm",
   "engine_options": {
    "context_length": 512,
    "cache_dtype": "fp8",
    "tensor_parallel": 2,
    "pipeline_parallel": 2,
    "gpu_memory": 0.5,
    "batch_invariant": true,
    "tool_parser": "hermes",
    "reasoning_parser": "qwen3"
   }
  },
  "laptop": {
   "model": "small",
   "engine": "llama.cpp",
   "engine_options": {
    "gpu_layers": 0,
    "threads": 1
   }
  }
 },
 "endpoints": {
  "riddles": {
   "items": "all",
   "calibration": {
    "items": 8,
    "floors": {
     "accuracy": 0.6,
     "sensitivity": 0.5
    }
   }
  }
 },
 "rules": [
  {
   "id": "rule",
   "metric": "riddles.accuracy",
   "arm": "new",
   "at_least": 0.01,
   "basis": "estimate"
  }
 ]
}