/* Writes each of its arguments, as the C runtime parsed it, to a file in its working directory. UTF-16, NUL-ended. */
#include <wchar.h>

#include "expect.h"

int wmain(int argc, wchar_t **argv) {
  FILE *file = fopen("arguments", "wb");
  EXPECT(file);
  for (int i = 1; i < argc; i++) fwrite(argv[i], sizeof(wchar_t), wcslen(argv[i]) + 1, file);
  return fclose(file);
}
