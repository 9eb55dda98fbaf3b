#include "files/npy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/errors.hpp"
#include "base/parallel.hpp"
#include "base/words.hpp"
#include "files/npy_header.hpp"

namespace hetero::cli {
namespace {

constexpr char native_order = std::endian::native == std::endian::little ? '<' : '>';

struct Bool {
  std::uint8_t byte;
  explicit operator double() const { return byte != 0; }
};

struct Half {
  std::uint16_t bits;
  explicit operator float() const {
    const int exponent = (bits >> 10) & 0x1F;
    const auto fraction = static_cast<float>(bits & 0x3FF);
    float size = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
    if (exponent == 0x1F) size = fraction == 0 ? std::numeric_limits<float>::infinity() : std::nanf("");
    return (bits & 0x8000) != 0 ? -size : size;
  }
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
    {"f2", 2, Type::f32, decode_numbers<Half, float>},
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
  const char* what = "elements of an unknown type";
  switch (code.empty() ? '?' : code.front()) {
    case 'O': what = "Python objects"; break;
    case 'S':
    case 'U': what = "strings"; break;
    case 'M':
    case 'm': what = "dates or times"; break;
    case 'f':
    case 'c': what = "extended-precision numbers"; break;
    default: break;
  }
  throw InputError(fmt::format("it holds {} ({}); save array.astype(float) instead", what, excerpt(descr)));
}

bool has_rounded_integers(const Encoding& encoding, const Matrix& matrix) {
  if (encoding.code != "i8" && encoding.code != "u8") return false;
  return std::any_of(matrix.data<double>(), matrix.data<double>() + matrix.size(),
                     [](double value) { return std::abs(value) >= 0x1p53; });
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
  if (has_rounded_integers(encoding, matrix))
    reading.notes.emplace_back("integers above 2^53 are rounded to f64");
  return reading;
}

void write_npy(OutputFile& file, const Matrix& matrix, const std::vector<std::int64_t>& shape) {
  const std::string descr =
      fmt::format("{}{}{}", native_order, is_complex(matrix.type) ? 'c' : 'f', element_bytes(matrix.type));
  file.write(format_npy_header({descr, matrix.layout == Layout::col_major, shape}));
  file.write({static_cast<const char*>(matrix.elements.get()), static_cast<std::size_t>(matrix.bytes())});
}

}  // namespace hetero::cli
