/* ir/arguments.h: conditions on a function's arguments, kept in an attribute. It is an affine_set
 * with one symbol for each argument of type index. */
#ifndef WEFT_IR_ARGUMENTS_H
#define WEFT_IR_ARGUMENTS_H

#include "ir/affine.h"

ValueList index_arguments(const Op *func);
/* The conditions may use only `arguments`, which stand for the function's index arguments. */
const Attr *attr_conditions(Context *ctx, ValueList arguments, AffList conditions);
/* True if the attribute, which may be NULL, is such a set for this function. */
bool is_set_on_arguments(const Op *func, const Attr *attr);
/* Its conditions; none if it is not. */
AffList argument_conditions(const Op *func, const Attr *attr);

#endif
