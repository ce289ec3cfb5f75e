#include "support/output_file.hpp"
#include <atomic>
#include <filesystem>
#include <iterator>
#include <utility>
#include <vector>
#include "support/error.hpp"
#include "support/mapped_file.hpp"
#include "support/path.hpp"
#include "support/text.hpp"

namespace onnx2ir {
namespace {

namespace fs = std::filesystem;

std::string folder_of(const std::string& path) {
  const fs::path folder = to_path(path).parent_path();
  return folder.empty() ? "." : to_text(folder);
}

std::string unused_name_beside(const std::string& path, std::string_view suffix) {
  static std::atomic<unsigned> counter;
  while (true) {
    const fs::path name = to_path(folder_of(path)) / fmt::format(".onnx2ir-{}-{}.{}", process_id(), counter++, suffix);
    if (!path_exists(to_text(name))) return to_text(name);
  }
}

/// Renames that are undone unless they are kept.
class Renames {
 public:
  Renames() = default;
  Renames(const Renames&) = delete;
  Renames& operator=(const Renames&) = delete;
  ~Renames() {
    while (!done_.empty() && !rename_file(done_.back().second, done_.back().first)) done_.pop_back();
  }

  void rename(const std::string& from, const std::string& to) {
    if (const std::error_code error = rename_file(from, to)) throw std::system_error(error);
    done_.emplace_back(from, to);
  }
  void keep() { done_.clear(); }

 private:
  std::vector<std::pair<std::string, std::string>> done_;
};

/// The file that writing to a path would reach, which need not exist.
std::string link_target(fs::path path) {
  constexpr int kMostLinks = 40;
  std::error_code ignored;
  for (int links = 0; links < kMostLinks && fs::is_symlink(path, ignored); ++links) {
    path = path.parent_path() / fs::read_symlink(path, ignored);
  }
  return to_text(path);
}

}  // namespace

template <class Work>
void OutputFile::attempt(const Work& work) const {
  try {
    work();
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::bad_address) throw Error(kInputCutShort);
    fail("cannot write {}: {}", quote(path_), error.code().message());
  }
}

OutputFile::OutputFile(std::string path) : path_(std::move(path)), target_(link_target(to_path(path_))) {
  attempt([this] {
    require(check_writable(path_), "cannot write {}: it is not a regular file", quote(path_));
    create_folders(folder_of(target_));
    std::optional<File> nameless = File::create_nameless(folder_of(target_));
    if (!nameless) temporary_path_ = unused_name_beside(target_, "new");
    file_ = nameless ? std::move(*nameless) : File::create(temporary_path_);
  });
}

OutputFile::~OutputFile() {
  file_ = File();
  if (!temporary_path_.empty()) remove_file(temporary_path_);
}

void OutputFile::append(Bytes bytes) {
  write_at(size_, bytes);
  size_ += bytes.size();
}

std::size_t OutputFile::extend(std::size_t size) {
  attempt([&] { file_.reserve(size_, size); });
  return std::exchange(size_, size_ + size);
}

void OutputFile::write_at(std::size_t offset, Bytes bytes) const {
  attempt([&] {
    for (std::size_t done = 0; done < bytes.size();) {
      const std::size_t written = file_.write_at(offset + done, bytes.subspan(done));
      if (written == 0) throw std::system_error(std::make_error_code(std::errc::no_space_on_device));
      done += written;
    }
  });
}

void OutputFile::commit(std::initializer_list<OutputFile*> files) {
  for (const OutputFile* file : files) file->attempt([file] { file->file_.prepare_to_replace(file->target_); });
  const ReplacementGuard guard(folder_of((*std::rbegin(files))->target_));
  for (OutputFile* file : files) {
    file->attempt([file] {
      if (file->temporary_path_.empty())
        file->file_.give_name(file->temporary_path_ = unused_name_beside(file->target_, "new"));
      file->file_.close();
    });
  }
  Renames renames;
  std::vector<std::string> replaced;
  // A lone file is replaced in one step; of several, the earlier ones are set aside first.
  for (auto place = std::rbegin(files); files.size() > 1 && place != std::rend(files); ++place) {
    const OutputFile& file = **place;
    if (!path_exists(file.target_)) continue;
    file.attempt([&] { renames.rename(file.target_, replaced.emplace_back(unused_name_beside(file.target_, "old"))); });
  }
  for (const OutputFile* file : files) file->attempt([&] { renames.rename(file->temporary_path_, file->target_); });
  renames.keep();
  for (OutputFile* file : files) file->temporary_path_.clear();
  for (const std::string& name : replaced) remove_file(name);
}

ScratchFolder::ScratchFolder(const std::string& beside) {
  std::error_code error;
  while (!fs::create_directory(to_path(path_ = unused_name_beside(beside, "work")), error)) {
    require(!error, "cannot write beside {}: {}", quote(beside), error.message());
  }
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(to_path(path_), ignored);
}

}  // namespace onnx2ir
