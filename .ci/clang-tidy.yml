# A probe's instance lives for one run, so it frees nothing. wasi-libc has no Annex K.
Checks: >-
  clang-diagnostic-*, clang-analyzer-*,
  -clang-analyzer-unix.Malloc, -clang-analyzer-security.insecureAPI.DeprecatedOrUnsafeBufferHandling
