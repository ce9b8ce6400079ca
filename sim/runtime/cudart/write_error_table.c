/* Writes cudaGetErrorName and cudaGetErrorString as the toolkit's own runtime has them. It needs no GPU. */
#include <cuda_runtime_api.h>

#include <stdio.h>
#include <string.h>

static void writeFunction(FILE *file, const char *name, const char *(*describe)(cudaError_t)) {
  const char *unknown = describe((cudaError_t)-1);
  fprintf(file, "const char *%s(int error) {\n  switch (error) {\n", name);
  for (int error = 0; error <= cudaErrorUnknown; ++error) {
    const char *text = describe((cudaError_t)error);
    if (strcmp(text, unknown) == 0) continue;
    fprintf(file, "  case %d: return \"", error);
    for (; *text != '\0'; ++text) fprintf(file, "\\%03o", (unsigned char)*text);
    fprintf(file, "\";\n");
  }
  fprintf(file, "  default: return \"%s\";\n  }\n}\n", unknown);
}

int main(int argc, char **argv) {
  FILE *file = argc == 2 ? fopen(argv[1], "w") : NULL;
  if (file == NULL) return 1;
  writeFunction(file, "cudaGetErrorName", cudaGetErrorName);
  writeFunction(file, "cudaGetErrorString", cudaGetErrorString);
  return fclose(file) != 0;
}
