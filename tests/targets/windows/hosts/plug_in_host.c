/* Usage: plug_in_host PLUG_IN
   Loads, uses and frees the plug-in several times, and exits with it loaded. It does not link with libhetero.
 */
#include <stdio.h>
#include <windows.h>

int main(int argc, char** argv) {
  enum { rounds = 4 };
  for (int round = 1; round <= rounds; ++round) {
    const HMODULE plug_in = argc == 2 ? LoadLibraryA(argv[1]) : NULL;
    if (plug_in == NULL || !((int (*)(void))(void (*)(void))GetProcAddress(plug_in, "multiplies"))())
      return 1;
    if (round < rounds && (!FreeLibrary(plug_in) || GetModuleHandleA(argv[1]) != NULL)) return 2;
    printf("%d ", round);
  }
  return 0;
}
