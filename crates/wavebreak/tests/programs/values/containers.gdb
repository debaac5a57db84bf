break @filled
run
print text
print empty_text
print long_text
print wide
print view
print numbers
print/x numbers
print none
print many
print bits
print rows
print items
print array
print list
print deque
print map
print empty_map
print multimap
print set
print hashed
print hashed_set
print some
print nothing
print pair
print tuple
print unique
print no_unique
print shared
print no_shared
print weak
print either
print counter
print stack
print iterator
print map[2] ==> "b"
print map[4] ==> The map has no element with that key.
print hashed["l"] ==> 2
print text == "hello" && text != long_text ==> true
print text[1] ==> 101 'e'
print numbers[3] ==> Index 3 is out of range: the container has 3 elements.
print *some ==> 5
print set.size() + hashed.size() ==> 5
whatis rows
print entry
print numbers[1]
print rows[1][0]
print items[1].name
print array[2]
print deque[1]
print numbers.size()
print numbers.empty()
print numbers.back()
print list.size()
print *unique
print unique->id
print unique.get()
print *shared
print &numbers
print numbers[0] = 9
print/rd some
whatis text
whatis numbers
whatis numbers[0]
whatis map
set print pretty on
print items
print map
print rows
print unique
print some
print set
set print pretty off
set print elements 2
print numbers
print map
print text
set print elements 200
break @show
continue
print numbers
info args
