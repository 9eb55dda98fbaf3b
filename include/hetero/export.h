/* Marks what the shared library exports. Everything else in it is hidden. */
#ifndef HETERO_EXPORT_H
#define HETERO_EXPORT_H

#if defined(_WIN32) && defined(HETERO_BUILDING)
#define HETERO_API __declspec(dllexport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define HETERO_API __attribute__((visibility("default")))
#else
#define HETERO_API
#endif

#endif
