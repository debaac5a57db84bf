break @split
run
info args
info locals
print pair
print pair.second + 1 ==> 16
print lost
print lost@entry
print kept@entry
print local@entry
print constant
print sizeof pair
print constant = 1
break @synthetic
[clang] continue
[gcc] continue ==> (pair=<synthetic pointer>, number=<synthetic pointer>)
print pair
print *pair
print pair->second
print number[0]
print *number + 1
break @changed
[gcc] continue
[clang] continue ==> (n=39, x=1.5)
print n@entry
[gcc] print x@entry
[clang] print x@entry ==> <optimized out>
[gcc] print x
[clang] print x ==> 1.5
print $before = n
print n = 1000
print n
print n = $before
break give_wide
break give_large
break give_extended
break give_complex
break give_huge
break give_text
continue
finish
continue
finish
continue
finish
continue
finish
continue
finish ==> 2361183241434822606848
continue
finish
