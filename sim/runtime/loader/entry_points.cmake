# Generates the tables that entry_points.h declares, and the stand-ins' jumps through them.
set(tables "")

# A function that only CUDA 12's runtime has is one of CUDA 13's under another name, or is defined in cuda12.cpp.
set(cuda12_source ${CMAKE_CURRENT_SOURCE_DIR}/../cudart/cuda12.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${cuda12_source})
file(READ ${cuda12_source} cuda12_text)

# Sets `symbol` to the C function behind an entry point. Every function of NVIDIA's libraries exists, so that a program
# loads and a call that is not simulated can be named: a weak refusal, which gives way to a real definition.
function(define_entry_point table handler name)
  set(symbol ${name})
  if(name MATCHES "^(.*)_pt(sz|ds)$")
    define_entry_point(${table} ${handler} ${CMAKE_MATCH_1})
    set(plain ${symbol})
    set(symbol ${plain}_perThread)
    set(definition "PER_THREAD(${symbol}, ${plain})")
  elseif(table STREQUAL tilecheckRuntime12 AND cuda12_text MATCHES " cuda12_${name}\\(")
    set(symbol cuda12_${name})
    set(definition "AnyFunction ${symbol};")
  else()
    if(table STREQUAL tilecheckRuntime12)
      string(REGEX REPLACE "_v[23]$" "" symbol ${name})
      string(REGEX REPLACE "^cudaThreadExit$" cudaDeviceReset symbol ${symbol})
      string(REGEX REPLACE "^cudaThread([GS]et|Synchronize)" "cudaDevice\\1" symbol ${symbol})
    endif()
    set(definition "REFUSE(${symbol}, ${handler})")
  endif()
  get_property(is_defined GLOBAL PROPERTY tilecheck_defines_${symbol})
  if(NOT is_defined)
    set_property(GLOBAL PROPERTY tilecheck_defines_${symbol} ON)
    set_property(GLOBAL APPEND_STRING PROPERTY tilecheck_definitions "${definition}\n")
  endif()
  set(symbol ${symbol} PARENT_SCOPE)
endfunction()

# add_entry_points(TABLE HANDLER NAMES...), where the names are sorted.
function(add_entry_points table handler)
  set(rows "")
  foreach(name ${ARGN})
    define_entry_point(${table} ${handler} ${name})
    string(APPEND rows "    {${symbol}, \"${name}\"},\n")
  endforeach()
  set(tables "${tables}extern \"C\" [[gnu::visibility(\"default\")]] const EntryPoint ${table}[] = {\n${rows}};
extern constinit const std::span<const EntryPoint> ${table}Table = ${table};\n" PARENT_SCOPE)
endfunction()

function(write_entry_points file)
  get_property(definitions GLOBAL PROPERTY tilecheck_definitions)
  file(READ ${CUDAToolkit_TARGET_DIR}/include/cudaTypedefs.h types)
  string(REGEX MATCHALL "\\*PFN_cu[A-Za-z0-9]+_v[0-9]+\\)" revisions "${types}")
  list(TRANSFORM revisions REPLACE "\\*PFN_(.*)_v([0-9]+)\\)" "{\"\\1\", \\2}")
  list(JOIN revisions ",\n    " revisions)
  configure_file(entry_points.cpp.in ${file} @ONLY)
endfunction()

# write_jumps(FILE TABLE NAMES...) writes functions that leave the arguments and the return address as they find them.
function(write_jumps file table)
  set(text ".text\n")
  set(offset 0)
  foreach(name ${ARGN})
    string(APPEND text ".globl ${name}\n.type ${name}, @function\n${name}:\n"
      "  movq ${table}@GOTPCREL(%rip), %r11\n  jmp *${offset}(%r11)\n")
    math(EXPR offset "${offset} + 16")
  endforeach()
  file(CONFIGURE OUTPUT ${file} CONTENT "${text}.section .note.GNU-stack, \"\", @progbits\n")
endfunction()
