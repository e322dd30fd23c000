from magika import Magika

result = Magika().identify_bytes(b'#include <stdio.h>\nint main(void) { return puts("hi"); }\n' * 5)
print(result.output.label, round(result.score, 3))
