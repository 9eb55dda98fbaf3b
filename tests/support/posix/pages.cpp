#include "support/pages.hpp"

#include <sys/mman.h>
#include <unistd.h>

namespace hetero::test {

std::size_t page_bytes() { return sysconf(_SC_PAGESIZE); }

std::shared_ptr<void> allocate_pages(std::size_t bytes) {
  void* const start =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) return nullptr;
  return {start, [bytes](void* pages) { munmap(pages, bytes); }};
}

bool forbid_page(void* page) { return mprotect(page, page_bytes(), PROT_NONE) == 0; }

}  // namespace hetero::test
