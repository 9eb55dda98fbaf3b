#include "files/matrix_file.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/words.hpp"
#include "files/delimited.hpp"
#include "files/matrix_market.hpp"
#include "files/npy.hpp"
#include "files/octave.hpp"

namespace hetero::cli {
namespace {

void refuse_foreign_formats(std::string_view content) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> formats{{
      {"PK\x03\x04", "it is a zip archive, such as .xlsx, .ods or .npz; save the one matrix as CSV or .npy"},
      {"\xD0\xCF\x11\xE0", "it is an Excel workbook; save the sheet as CSV"},
      {"MATLAB 5.0 MAT", "it is a MAT-file; save the matrix with writematrix or csvwrite"},
      {"MATLAB 7.3 MAT", "it is a MAT-file; save the matrix with writematrix or csvwrite"},
      {"Octave-1-", "it is in Octave's binary format; save the matrix with save -text"},
      {"\x89HDF", "it is an HDF5 file; save the matrix as CSV or .npy"},
      {"\x80\x04\x95", "it is a Python pickle; save the matrix with numpy.save"},
  }};
  for (const auto& [magic, message] : formats) {
    if (content.starts_with(magic)) throw InputError(std::string(message));
  }
}

}  // namespace

Reading read_matrix(const Bytes& bytes, ReadOptions options, const std::string& name) {
  if (is_npy(bytes.view)) return read_npy(bytes, options);
  refuse_foreign_formats(bytes.view);
  const Bytes text = decode_text(bytes, options.memory_bytes);
  if (is_matrix_market(text.view)) return read_matrix_market(text.view, options);
  if (text.view.substr(0, 4096).find('\0') != std::string_view::npos) {
    throw InputError(
        "it is binary but not .npy, or is UTF-16 without a byte-order mark; unpack it, or save it as UTF-8");
  }
  if (is_octave(text.view)) return read_octave(text.view, options);
  // Without its banner, a list of coordinates would pass for a table of three columns.
  if (extension_of(name) == ".mtx" || lower_case(name).ends_with(".mtx.gz"))
    throw InputError("line 1: the %%MatrixMarket banner is missing; if this is a plain table, name it .txt");
  return read_delimited(text.view, options);
}

Reading read_matrix_file(const std::string& path, ReadOptions options) {
  try {
    const Bytes bytes = load_file(path, options.memory_bytes);
    Reading reading = read_matrix(bytes, options, path);
    for (std::string& note : reading.notes) note = fmt::format("{}: {}", path, note);
    return reading;
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", path, error.what()));
  }
}

void require_matrix_output(const std::string& path) {
  constexpr std::array foreign{".xlsx", ".xls", ".ods", ".mat", ".npz", ".h5", ".gz", ".zip", ".json"};
  if (std::ranges::count(foreign, extension_of(path)) > 0)
    throw InputError(fmt::format("cannot write {}: the formats are .npy, .mtx, .csv, .tsv and .txt", path));
  require_writable(path);
}

void write_matrix_file(const std::string& path, const Matrix& matrix,
                       const std::vector<std::int64_t>& shape) {
  const std::string extension = extension_of(path);
  OutputFile file(path);
  if (extension == ".npy") {
    write_npy(file, matrix, shape);
  } else if (extension == ".mtx" || extension == ".mm") {
    write_matrix_market(file, matrix);
  } else {
    write_delimited(file, matrix, extension == ".csv" ? ',' : extension == ".tsv" ? '\t' : ' ');
  }
  file.commit();
}

}  // namespace hetero::cli
