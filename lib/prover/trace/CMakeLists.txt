tilecheck_library(prover_trace
  SOURCES
    closed_forms.cpp
    guard.cpp
    thread_trace.cpp
    proof_context.cpp
    value_model.cpp
  USES tilecheck_prover_form
  SHARES
)
