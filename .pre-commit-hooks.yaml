- id: govern-validate
  name: govern validate
  description: Check the staged registry, lock and plans.
  entry: govern validate --staged
  language: python
  # A data file can make the lock stale, and hooks are not told of deleted files.
  always_run: true
  pass_filenames: false
  stages: [pre-commit, pre-merge-commit, manual]
  minimum_pre_commit_version: "3.2.0"
