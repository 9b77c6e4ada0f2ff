// What a kernel says: printf, and failed assertions and assumptions.
#include "grid.h"

#include <cstdio>
#include <cstring>

namespace mapsc::cpu {
namespace {

template <class T> T load(const char *site, std::uint64_t address) {
  T value;
  std::memcpy(&value, mapscCpuAccess(site, address, sizeof value, 1, Reads), sizeof value);
  return value;
}

std::string loadString(const char *site, std::uint64_t address) {
  if (address == 0) return "(null)";
  std::string result;
  while (const char character = load<char>(site, address++)) result += character;
  return result;
}

// Clang packs a printf's arguments as a struct.
struct Arguments {
  const char *site;
  std::uint64_t address;
  int count = 0;

  template <class T> T next() {
    address = (address + sizeof(T) - 1) / sizeof(T) * sizeof(T) + sizeof(T);
    ++count;
    return load<T>(site, address - sizeof(T));
  }
};

void printConversion(std::string format, Arguments &arguments) {
  for (std::size_t star = 0; (star = format.find('*')) != std::string::npos;)
    format.replace(star, 1, std::to_string(arguments.next<int>()));
  const char *spec = format.c_str();
  const char conversion = format.back();
  if (conversion == '%')
    std::putchar('%');
  else if (conversion == 's')
    std::printf(spec, loadString(arguments.site, arguments.next<std::uint64_t>()).c_str());
  else if (std::strchr("aAeEfFgG", conversion))
    std::printf(spec, arguments.next<double>());
  else if (!std::strchr("cdiouxXp", conversion))
    std::fputs(spec, stdout);
  else if (format.find_first_of("lzjtp") != std::string::npos)
    std::printf(spec, arguments.next<long long>());
  else
    std::printf(spec, arguments.next<int>());
}

} // namespace

std::int32_t mapscCpuPrintf(const char *site, std::uint64_t format, std::uint64_t arguments) {
  const std::string pattern = loadString(site, format);
  Arguments rest{site, arguments};
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    const std::size_t end =
        pattern[i] == '%' ? pattern.find_first_not_of("-+ #0123456789.*hlzjt", i + 1) : std::string::npos;
    if (end == std::string::npos) {
      std::putchar(pattern[i]);
    } else {
      printConversion(pattern.substr(i, end - i + 1), rest);
      i = end;
    }
  }
  return rest.count;
}

void mapscCpuAssume(const char *site, std::uint32_t holds) {
  if (holds == 0) kernelFault(site, "makes an assumption that is false");
}

void mapscCpuTrap(const char *site) { kernelFault(site, "traps"); }

void mapscCpuAssertFail(const char *site, std::uint64_t condition) {
  kernelFault(site, "fails the assertion '" + loadString(site, condition) + "'");
}

} // namespace mapsc::cpu
