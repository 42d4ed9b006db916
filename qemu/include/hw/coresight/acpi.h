/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The trace graph in ACPI */

#ifndef HW_CORESIGHT_ACPI_H
#define HW_CORESIGHT_ACPI_H

#include "hw/acpi/aml-build.h"

/* Add the graph, if there is one, to \_SB. The CPUs must be there already. */
void coresight_acpi_describe(Aml *scope);

#endif
