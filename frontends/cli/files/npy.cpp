#include "files/npy.hpp"

#include <fmt/core.h>

#include <Eigen/Core>
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "base/errors.hpp"
#include "base/parallel.hpp"
#include "base/words.hpp"
#include "files/cells.hpp"

namespace hetero::cli {
namespace {

constexpr std::string_view npy_magic = "\x93NUMPY";
constexpr char native_order = std::endian::native == std::endian::little ? '<' : '>';

struct NpyHeader {
  std::string_view descr;  // such as "<f8"
  bool fortran_order = false;
  std::vector<std::int64_t> shape{};
};

[[noreturn]] void fail_at(std::string_view text) {
  throw InputError(fmt::format("its .npy header is damaged at {}", excerpt(text)));
}

// The header is a Python dictionary with three keys. Gives the text from the value of one of them on.
std::string_view value_of(std::string_view dictionary, std::string_view key) {
  const std::size_t colon = dictionary.find(':', dictionary.find(key));
  if (colon == std::string_view::npos) throw InputError(fmt::format("its .npy header lacks the key {}", key));
  return trimmed(dictionary.substr(colon + 1));
}

// What stands between one of `openers` at the start, and the first of `closers`.
std::string_view enclosed(std::string_view text, std::string_view openers, std::string_view closers) {
  const std::size_t end = text.find_first_of(closers, 1);
  if (text.find_first_of(openers) != 0 || end == std::string_view::npos) fail_at(text);
  return trimmed(text.substr(1, end - 1));
}

NpyHeader parse_dictionary(std::string_view dictionary) {
  const std::string_view descr = value_of(dictionary, "descr");
  if (descr.starts_with('[')) throw InputError("it holds records with named fields, not a matrix of numbers");
  if (std::ranges::count(dictionary, ':') > 3) throw InputError("its .npy header has an unknown key");
  const std::string_view order = value_of(dictionary, "fortran_order");
  if (!order.starts_with("True") && !order.starts_with("False")) fail_at(order);
  NpyHeader header{enclosed(descr, "'\"", "'\""), order.starts_with("True")};
  for (std::string_view rest = enclosed(value_of(dictionary, "shape"), "(", ")"); !rest.empty();) {
    const std::string_view side = take_cell(rest, ',').text;
    const auto count =
        parse_count(side.substr(0, side.size() - side.ends_with('L')));  // Python 2's long integers
    if (!count) fail_at(side);
    header.shape.push_back(*count);
  }
  return header;
}

std::string_view take_header_bytes(std::string_view& content, std::size_t count) {
  if (content.size() < count) throw InputError("it is cut short inside its .npy header");
  const std::string_view taken = content.substr(0, count);
  content.remove_prefix(count);
  return taken;
}

NpyHeader take_npy_header(std::string_view& content) {
  take_header_bytes(content, npy_magic.size());
  const int version = static_cast<unsigned char>(take_header_bytes(content, 2).front());
  if (version < 1 || version > 3) {
    throw InputError(fmt::format("it is in .npy version {}, and only versions 1 to 3 are known", version));
  }
  std::size_t length = 0;
  int shift = 0;
  for (const char byte : take_header_bytes(content, version == 1 ? 2 : 4)) {
    length |= std::size_t{static_cast<unsigned char>(byte)} << shift;
    shift += 8;
  }
  return parse_dictionary(take_header_bytes(content, length));
}

struct Bool {
  std::uint8_t byte;
  explicit operator double() const { return byte != 0; }
};

// Fills the matrix from numbers of type Stored. A complex element is two of them.
template <class Stored, class Real>
void decode_numbers(const char* source, bool swap, Matrix& matrix) {
  const std::int64_t count = matrix.bytes() / static_cast<std::int64_t>(sizeof(Real));
  Real* const numbers = matrix.data<Real>();
  parallel_ranges(count, 1, [=](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      std::array<char, sizeof(Stored)> bytes{};
      std::memcpy(bytes.data(), source + i * sizeof(Stored), sizeof(Stored));
      if (swap) std::reverse(bytes.begin(), bytes.end());
      numbers[i] = static_cast<Real>(std::bit_cast<Stored>(bytes));
    }
  });
}

struct Encoding {
  std::string_view code;
  std::int64_t bytes;
  Type type;
  void (*decode)(const char*, bool, Matrix&);
  bool is_type_itself = false;
};

constexpr std::array<Encoding, 14> encodings{{
    {"f4", 4, Type::f32, decode_numbers<float, float>, true},
    {"f8", 8, Type::f64, decode_numbers<double, double>, true},
    {"c8", 8, Type::c64, decode_numbers<float, float>, true},
    {"c16", 16, Type::c128, decode_numbers<double, double>, true},
    {"f2", 2, Type::f32, decode_numbers<Eigen::half, float>},
    {"b1", 1, Type::f64, decode_numbers<Bool, double>},
    {"i1", 1, Type::f64, decode_numbers<std::int8_t, double>},
    {"i2", 2, Type::f64, decode_numbers<std::int16_t, double>},
    {"i4", 4, Type::f64, decode_numbers<std::int32_t, double>},
    {"i8", 8, Type::f64, decode_numbers<std::int64_t, double>},
    {"u1", 1, Type::f64, decode_numbers<std::uint8_t, double>},
    {"u2", 2, Type::f64, decode_numbers<std::uint16_t, double>},
    {"u4", 4, Type::f64, decode_numbers<std::uint32_t, double>},
    {"u8", 8, Type::f64, decode_numbers<std::uint64_t, double>},
}};

const Encoding& encoding_of(std::string_view descr) {
  const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
  for (const Encoding& encoding : encodings) {
    if (encoding.code == code) return encoding;
  }
  const auto is_one_of = [&](std::string_view kinds) { return code.find_first_of(kinds) == 0; };
  const char* const what = is_one_of("O")    ? "Python objects"
                           : is_one_of("SU") ? "strings"
                           : is_one_of("Mm") ? "dates or times"
                           : is_one_of("fc") ? "extended-precision numbers"
                                             : "elements of an unknown type";
  throw InputError(fmt::format("it holds {} ({}); save array.astype(float) instead", what, excerpt(descr)));
}

}  // namespace

bool is_npy(std::string_view content) { return content.starts_with(npy_magic); }

Reading read_npy(const Bytes& bytes, const ReadOptions& options) {
  std::string_view data = bytes.view;
  const NpyHeader header = take_npy_header(data);
  const Encoding& encoding = encoding_of(header.descr);
  if (header.shape.size() > 2) {
    throw InputError(
        fmt::format("it holds a {}-D array, and a matrix has 2 dimensions", header.shape.size()));
  }
  Reading reading{{encoding.type, header.shape.empty() ? 1 : header.shape[0],
                   header.shape.size() < 2 ? 1 : header.shape[1],
                   header.fortran_order ? Layout::col_major : Layout::row_major}};
  reading.is_vector = header.shape.size() == 1;
  Matrix& matrix = reading.matrix;

  if (matrix.rows != 0 && matrix.cols > std::ssize(data) / encoding.bytes / matrix.rows) {
    const double needed =
        static_cast<double>(matrix.rows) * static_cast<double>(matrix.cols) * encoding.bytes;
    throw InputError(fmt::format("it is cut short: its shape {} needs {:.0f} bytes of data, and it has {}",
                                 matrix.shape(), needed, data.size()));
  }
  if (const std::int64_t extra = std::ssize(data) - matrix.size() * encoding.bytes; extra > 0) {
    reading.notes.push_back(fmt::format("skipped {} after the first array", count_of(extra, "byte")));
  }

  const bool swap = header.descr.starts_with(native_order == '<' ? '>' : '<');
  const bool aligned = reinterpret_cast<std::uintptr_t>(data.data()) % encoding.bytes == 0;
  if (encoding.is_type_itself && !swap && aligned) {
    matrix.elements = {bytes.owner, const_cast<char*>(data.data())};
    return reading;
  }
  require_memory(fmt::format("its {} matrix", matrix.shape()), matrix.bytes(), options.memory_bytes);
  matrix = Matrix::zeros(matrix.type, matrix.rows, matrix.cols, matrix.layout);
  encoding.decode(data.data(), swap, matrix);
  const auto is_large = [](double value) { return std::abs(value) >= 0x1p53; };
  const bool is_long = encoding.code == "i8" || encoding.code == "u8";
  if (is_long && std::any_of(matrix.data<double>(), matrix.data<double>() + matrix.size(), is_large))
    reading.notes.emplace_back("integers above 2^53 are rounded to f64");
  return reading;
}

void write_npy(OutputFile& file, const Matrix& matrix, const std::vector<std::int64_t>& shape) {
  if (matrix.type == Type::bf16) return write_npy(file, converted(matrix, Type::f32), shape);
  constexpr char dictionary_bytes = 118;  // makes the header a multiple of 64, and is enough for two sides
  std::string sides;
  for (const std::int64_t side : shape) sides += fmt::format("{}, ", side);
  const std::string dictionary =
      fmt::format("{{'descr': '{}{}{}', 'fortran_order': {}, 'shape': ({}), }}", native_order,
                  is_complex(matrix.type) ? 'c' : 'f', element_bytes(matrix.type),
                  matrix.layout == Layout::col_major ? "True" : "False", sides);
  file.write(std::string(npy_magic) + std::string{1, 0, dictionary_bytes, 0});
  file.write(fmt::format("{:<{}}\n", dictionary, dictionary_bytes - 1));
  file.write({static_cast<const char*>(matrix.elements.get()), static_cast<std::size_t>(matrix.bytes())});
}

}  // namespace hetero::cli
