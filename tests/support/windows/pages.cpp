#include "support/pages.hpp"

#include <windows.h>

namespace hetero::test {

std::size_t page_bytes() { return 4096; }

std::shared_ptr<void> allocate_pages(std::size_t bytes) {
  return {VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE),
          [](void* pages) { VirtualFree(pages, 0, MEM_RELEASE); }};
}

bool forbid_page(void* page) {
  DWORD before = 0;
  return VirtualProtect(page, page_bytes(), PAGE_NOACCESS, &before) != 0;
}

}  // namespace hetero::test
