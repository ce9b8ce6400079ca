#pragma once

#include <string>
#include <string_view>

/// Source text as compilers and editors read it.
namespace tilecheck::report {

/// Without a byte-order mark, and with a line feed for each carriage return that ends a line by itself.
std::string plainSource(std::string text);

/// The bytes of the first character of a text that is not empty. A byte that is not UTF-8 is a character of its own.
size_t lengthOfCharacter(std::string_view text);

bool isInName(unsigned char byte);
/// The bytes of the name that a text starts with.
size_t lengthOfName(std::string_view text);

} // namespace tilecheck::report
