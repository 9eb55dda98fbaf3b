/* An OpenCL driver that loads, and offers nothing. */
__declspec(dllexport) void* clGetExtensionFunctionAddress(const char* name) {
  (void)name;
  return 0;
}
