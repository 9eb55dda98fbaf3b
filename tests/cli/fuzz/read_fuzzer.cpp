// A libFuzzer target for one reader, chosen by READER_PREFIX: the bytes that send a file to it.
// A reader may refuse its input, but must not crash, hang or throw anything else.
#include <cstdint>
#include <string>

#include "base/errors.hpp"
#include "files/matrix_file.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace hetero::cli;
  if (size == 0) return 0;
  ReadOptions options{.memory_bytes = 1 << 18};
  const std::uint8_t flags = data[0];
  if ((flags & 1) != 0) options.skip_rows = flags >> 4 & 3;
  if ((flags & 2) != 0) options.skip_cols = flags >> 6;
  if ((flags & 4) != 0) options.decimal = (flags & 8) != 0 ? DecimalMark::comma : DecimalMark::point;
  try {
    const std::string content = READER_PREFIX + std::string(data + 1, data + size);
    const Matrix matrix = read_matrix({content}, options).matrix;
    // Touches every element, so that a matrix larger than its memory shows.
    clone(matrix);
  } catch (const InputError&) {
    return 0;
  }
  return 0;
}
