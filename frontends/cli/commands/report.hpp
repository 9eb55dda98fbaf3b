// The file of --report, whose name chooses between the page, the plot and the table.
#pragma once

#include "commands/request.hpp"
#include "show/page.hpp"

namespace hetero::cli {

// Throws InputError if it cannot be written. Says so if the name promises a format that it will not have.
void check_report_path(const Request& request);

// With a sweep of random matrices, `-o sweep.csv` is more likely meant for the table than for the product.
void point_to_report_if_output_is_mistaken(const Request& request);

void write_report(const std::string& path, const PageHead& head,
                  const std::vector<Measurement>& measurements);

}  // namespace hetero::cli
