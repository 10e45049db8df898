#include "runtime/redactor.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <fstream>

#include "base/os/machine.h"
#include "base/paths.h"
#include "base/system.h"

namespace sixfold {
namespace {

// Accounts and machines come with these names, which identify nobody and are words of our messages.
constexpr std::array<std::string_view, 18> stock_names = {
    "root",    "user",     "shell", "system", "linux",  "ubuntu", "debian",  "android", "localhost",
    "sixfold", "qualcomm", "npu",   "dev",    "device", "qcom",   "fastrpc", "hexagon", "snapdragon"};

bool is_word_letter(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0; }

void replace_words(std::string& text, const std::string& secret, const std::string& stand_in) {
  for (size_t at = to_lower(text).find(secret); at != std::string::npos;
       at = to_lower(text).find(secret, at)) {
    const bool inside_word = (at > 0 && is_word_letter(text[at - 1]) && is_word_letter(secret.front())) ||
                             is_word_letter(text[at + secret.size()]);
    if (!inside_word) text.replace(at, secret.size(), stand_in);
    at += inside_word ? 1 : stand_in.size();
  }
}

void hide_owners(std::string& text, std::string_view homes) {
  for (size_t at = to_lower(text).find(homes); at != std::string::npos; at = to_lower(text).find(homes, at)) {
    at += homes.size();
    // Windows' names may have spaces.
    const size_t end = text.find_first_of(homes.back() == '\\' ? "\\/;:,|'\"" : "/;:,|'\" ", at);
    text.replace(at, std::min(end, text.size()) - at, "<user>");
  }
}

// A device tree ends its strings with a zero byte.
std::string read_name(std::string_view file) {
  std::string name;
  std::ifstream(system_path(file)) >> name;
  return name.substr(0, name.find(char{0}));
}

void hide_name(Redactor& redactor, const std::string& name, const char* stand_in) {
  if (name.size() > 1 && std::ranges::count(stock_names, to_lower(name)) == 0) redactor.hide(name, stand_in);
}

void hide_user(Redactor& redactor) {
  std::vector<std::string> homes = {environment("HOME").value_or(""),
                                    environment("USERPROFILE").value_or("")};
  for (const char* variable : {"USER", "LOGNAME", "USERNAME", "SUDO_USER"})
    hide_name(redactor, environment(variable).value_or(""), "<user>");
  if (const std::optional<os::Account> account = os::own_account()) {
    hide_name(redactor, account->name, "<user>");
    homes.push_back(account->home);
  }
  for (std::string& home : homes) {
    home.erase(home.find_last_not_of('/') + 1);
    redactor.hide(home, "~");
    std::error_code absent;
    if (const Path real = fs::canonical(home, absent); real.has_relative_path())
      redactor.hide(real.string(), "~");
  }
}

void hide_machine(Redactor& redactor) {
  for (const std::string& name : {os::host_name(), read_name("/etc/hostname")}) {
    hide_name(redactor, name, "<host>");
    hide_name(redactor, name.substr(0, name.find('.')), "<host>");
  }
  for (const char* file :
       {"/sys/devices/soc0/serial_number", "/sys/firmware/devicetree/base/serial-number", "/etc/machine-id"})
    if (std::string serial = read_name(file); serial.size() > 4) redactor.hide(std::move(serial), "<serial>");
}

}  // namespace

Redactor Redactor::of_this_machine() {
  Redactor redactor;
  hide_user(redactor);
  hide_machine(redactor);
  return redactor;
}

void Redactor::hide(std::string secret, std::string stand_in) {
  if (secret.empty()) return;
  const auto place =
      std::ranges::find_if(secrets_, [&](const auto& other) { return other.first.size() < secret.size(); });
  secrets_.emplace(place, to_lower(secret), std::move(stand_in));
}

std::string Redactor::operator()(std::string text) const {
  for (const auto& [secret, stand_in] : secrets_) replace_words(text, secret, stand_in);
  for (const char* homes : {"/home/", "/users/", "\\users\\"}) hide_owners(text, homes);
  return text;
}

}  // namespace sixfold
