# `tilecheck run` puts the package on the path of any Python that it starts, so it lies beside the program.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/tilecheck)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/share/tilecheck/python SYMBOLIC)
install(DIRECTORY ./ DESTINATION share/tilecheck/python
  FILES_MATCHING PATTERN *.py PATTERN py.typed PATTERN pyproject.toml PATTERN METADATA PATTERN entry_points.txt
  PATTERN __pycache__ EXCLUDE)
