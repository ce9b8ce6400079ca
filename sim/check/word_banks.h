#pragma once

#include "tilecheck/exec/observer.h"

namespace tilecheck::check {

/// `bankCost` of a request whose lanes have `bytes` bytes each, and quicker for loads and stores of up to a word.
BankCost quickBankCost(const exec::WarpAccess &access, uint32_t bytes);

} // namespace tilecheck::check
