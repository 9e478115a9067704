#ifndef OM_ATTENTION_RUN_H
#define OM_ATTENTION_RUN_H

#include "attention/problem.h"

om_status om_attention_run(const attention_problem *problem);

#endif
