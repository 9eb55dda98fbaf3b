// Memory in which a stray access is a crash.
#pragma once

#include <cstddef>
#include <memory>

namespace hetero::test {

std::size_t page_bytes();

// They read as zero, and cost nothing until touched. Null on failure.
std::shared_ptr<void> allocate_pages(std::size_t bytes);

// Makes the page that starts here inaccessible. False on failure.
bool forbid_page(void* page);

}  // namespace hetero::test
