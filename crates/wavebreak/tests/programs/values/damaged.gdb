break @damaged
run
print list ==> std::__cxx11::list = {[0] = 1, [1] = 2, [2] = 3, <error: the container's links form a cycle>}
print map ==> std::map with 3 elements = {[1] = 1, [2] = 2, <error: the container's links form a cycle>}
print vector ==> std::vector of length 288230376151711742, capacity 288230376151711742 = {<error: Cannot access memory at address 0x8>...}
print vector[-1] ==> Index -1 is out of range: the container has 288230376151711742 elements.
print text ==> Cannot access memory at address 0x7f7f7f7f7f7f7f7f
set print object on
print shape
set print elements unlimited
info locals ==> list = …cycle>}⏎map = …cycle>}⏎vector = …⏎shape = @0x…
