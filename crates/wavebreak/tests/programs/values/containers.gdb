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
print iterator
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
