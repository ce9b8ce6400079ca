- id: tilecheck
  name: tilecheck
  description: Finds shared-memory faults in CUDA kernels. The first use sets up and builds the tool.
  entry: tilecheck lint --changed
  language: script
  files: \.(cu|cuh|cc|cpp|cxx|h|hh|hpp|hxx|inc|inl|tpp)$
  require_serial: true
- id: tilecheck-installed
  name: tilecheck
  description: The same, with the tilecheck that is on PATH.
  entry: tilecheck lint --changed
  language: system
  files: \.(cu|cuh|cc|cpp|cxx|h|hh|hpp|hxx|inc|inl|tpp)$
  require_serial: true
