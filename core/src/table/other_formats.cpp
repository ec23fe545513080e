#include "core/src/table/other_formats.hpp"

#include <algorithm>
#include <sstream>

#include "core/src/support/text.hpp"
#include "kernels/internal/errors.hpp"

namespace matchstick::detail {
namespace {

using namespace std::string_view_literals;

struct OtherFormat {
  std::string_view signature;
  std::string_view name;
  std::string_view remedy;       ///< a sentence, or a call in Python that gives a data frame
  std::size_t offset = 0;        ///< of the signature
  std::string_view member = "";  ///< part of a file's name that tells one kind of zip archive
};

constexpr std::string_view zip = "PK\3\4";
constexpr std::string_view save_as_csv = "save the sheet as CSV";

constexpr OtherFormat binary_formats[] = {
    {"PAR1", "a Parquet file", "pandas.read_parquet(FILE)"},
    {"ARROW1", "an Arrow or Feather file", "pandas.read_feather(FILE)"},
    {"ORC", "an ORC file", "pandas.read_orc(FILE)"},
    {"Obj\1", "an Avro file", "polars.read_avro(FILE).to_pandas()"},
    {"\x89HDF", "an HDF5 file", "save each array as NPY, with h5py and numpy.save"},
    {"CDF", "a NetCDF file", "xarray.open_dataset(FILE).to_dataframe().reset_index()"},
    {"MATLAB ", "a MATLAB file", "save each array as NPY, with scipy.io.loadmat and numpy.save"},
    {"SQLite format 3", "an SQLite database", "export a table with `sqlite3 -header -csv`"},
    {"$FL", "an SPSS file", "pandas.read_spss(FILE)"},
    {"<stata_dta>", "a Stata file", "pandas.read_stata(FILE)"},
    {"\xc2\xea\x81\x60", "a SAS file", "pandas.read_sas(FILE)", 12},
    {"X\n\0\0"sv, "an RDS file", "save it from R with write.csv"},
    {"RDX", "an RData file", "save the table from R with write.csv"},
    {"\x80\4\x95", "a Python pickle", "pandas.read_pickle(FILE)"},
    {"\x80\5\x95", "a Python pickle", "pandas.read_pickle(FILE)"},
    {"\xd0\xcf\x11\xe0", "an Excel workbook (XLS) or another Office file", save_as_csv},
    {zip, "an OpenDocument spreadsheet (ODS)", save_as_csv, 0, "opendocument.spreadsheet"},
    {zip, "an Excel workbook (XLSX)", save_as_csv, 0, "xl/w"},
    {zip, "an Excel workbook (XLSX)", save_as_csv, 0, "[Content_Types].xml"},
    {zip, "an NPZ archive", "unpack it with `unzip`, and name the NPY files in it", 0, ".npy"},
    {zip, "a zip archive", "unpack it with `unzip`"},
    {"BZh", "compressed with bzip2", "unpack it with `bzip2 -dk`"},
    {"\xfd\x37zXZ", "compressed with xz", "unpack it with `xz -dk`"},
    {"\x28\xb5\x2f\xfd", "compressed with zstd", "unpack it with `zstd -d`"},
    {"\x04\x22\x4d\x18", "compressed with lz4", "unpack it with `lz4 -d`"},
    {"\x1f\x8b", "gzipped twice", "unpack it once with `gzip -d`"},
    {"7z\xbc\xaf", "a 7z archive", "unpack it with `7z x`"},
    {"Rar!", "a RAR archive", "unpack it with `unrar x`"},
    {"ustar", "a tar archive", "unpack it with `tar -xf`", 257}};

/// These start the first line that is no comment, in lower case.
constexpr OtherFormat text_formats[] = {
    {"@relation", "an ARFF file", "pandas.DataFrame(scipy.io.arff.loadarff(FILE)[0])"},
    {"{\"", "JSON", "pandas.read_json(FILE)"},
    {"[{", "JSON", "pandas.read_json(FILE)"},
    {"[[", "JSON", "pandas.read_json(FILE)"},
    {"<?xml", "XML", "pandas.read_xml(FILE)"},
    {"<!doctype", "HTML", "pandas.read_html(FILE)[0]"},
    {"<html", "HTML", "pandas.read_html(FILE)[0]"},
    {"versionhttps://git-lfs", "a Git LFS pointer", "fetch the data with `git lfs pull`"}};

constexpr OtherFormat libsvm{
    "", "in the LibSVM format",
    "save it as NPY, with sklearn.datasets.load_svmlight_file, toarray and numpy.save"};

/// Whether a line is a label and then only pairs such as 3:0.5. Times such as 9:30 aren't enough.
bool is_libsvm(const std::string& line) {
  std::istringstream words(line.substr(0, line.find('#')));
  std::string word;
  if (!(words >> word) || !number_in(word.substr(0, word.find(',')))) return false;
  bool has_pair = false;
  while (words >> word) {
    const std::size_t colon = word.find(':');
    if (colon == word.npos || !number_in(word.substr(colon + 1))) return false;
    if (!word.starts_with("qid:") && !std::all_of(&word[0], &word[colon], is_digit)) return false;
    has_pair = has_pair || colon > 2 || word.size() != colon + 3;
  }
  return has_pair;
}

const OtherFormat* other_format_of(std::string_view start) {
  // A header may well start with the letters of a signature, but it has no control characters.
  const auto is_control = [](unsigned char c) { return c < '\t' || (c > '\r' && c < ' '); };
  for (const OtherFormat& format : binary_formats) {
    if (start.substr(std::min(format.offset, start.size())).starts_with(format.signature) &&
        start.find(format.member) != start.npos && std::ranges::any_of(start, is_control)) {
      return &format;
    }
  }
  std::istringstream lines{std::string(start.substr(start.starts_with("\ufeff") ? 3 : 0))};
  std::string opening;  // the first lines without their spaces
  int rows = 0;
  int libsvm_rows = 0;
  for (std::string line; rows < 10 && std::getline(lines >> std::ws, line);) {
    if (line.starts_with('%') || line.starts_with('#')) continue;
    ++rows;
    libsvm_rows += is_libsvm(line) ? 1 : 0;
    for (const char c : line.substr(0, 40)) {
      if (c > ' ') opening += c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    }
  }
  for (const OtherFormat& format : text_formats) {
    if (opening.starts_with(format.signature)) return &format;
  }
  return 2 * libsvm_rows > rows ? &libsvm : nullptr;
}

}  // namespace

void reject_other_formats(std::string_view start, const std::string& source) {
  const OtherFormat* format = other_format_of(start);
  if (format == nullptr) return;
  const bool is_call = format->remedy.find("(FILE)") != std::string_view::npos;
  reject("{}: is {}, which Matchstick doesn't read; {}{}{}", source, format->name,
         is_call ? "convert it in Python with " : "", format->remedy,
         is_call ? R"(.to_csv("table.csv", index=False))" : "");
}

}  // namespace matchstick::detail
