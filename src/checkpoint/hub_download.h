#pragma once

#include <string>

#include "checkpoint/hub_client.h"

namespace sixfold {

// Puts one file of a listing into its snapshot. It waits for any other process that is doing the same,
// resumes what an earlier one left, and checks the hash before the file appears.
void download_file(const HubClient& client, const HubRepository& repository, const std::string& commit,
                   const std::string& name, const HubFile& file, const Observer& observer);

}  // namespace sixfold
