use crate::support::check;

#[test]
fn collections_are_built_from_columns() {
    check(&[
        ("array(col(1, NULL), 9)", "[1,9]|[null,9]"),
        ("map(col('a', 'b'), 1, 'b', col(2, 3))", r#"{"a":1,"b":2}|{"b":3}"#),
        ("named_struct('Id', col(1, 2), 'tags', array('x'))", r#"{"id":1,"tags":["x"]}|{"id":2,"tags":["x"]}"#),
    ]);
}

#[test]
fn a_missing_item_is_null() {
    check(&[
        ("col(array(1, 2), array(3), NULL)[1]", "2|NULL|NULL"),
        ("array('a', 'b')[col(-1, 0, 2, NULL)]", "NULL|a|NULL|NULL"),
        ("col(map('a', 1), map('b', 2, 'a', 3), NULL, map('c', 4))['a']", "1|3|NULL|NULL"),
        ("col(map(1, 'a'), map(2, 'b'), map(0, 'c'))[col(1L, 4294967298L, NULL)]", "a|NULL|NULL"),
        ("map('1', 'a', '2', 'b')[col(2, 3, NULL)]", "b|NULL|NULL"),
        ("array_contains(col(array(1, 1), array(0, NULL), NULL, array(2, 1)), 1)", "true|false|false|true"),
        ("array_contains(col(array(NULL, 1), array(0)), col(0, NULL))", "false|false"),
        ("size(col(map(1, 2), NULL))", "1|-1"),
    ]);
}

#[test]
fn fields_are_read_through_arrays() {
    check(&[
        ("col(struct(1, 'a'), NULL).col2", "a|NULL"),
        ("col(array(struct(1), NULL), NULL).COL1", "[1,null]|NULL"),
        ("map_values(col(map(1, 'a', 2, NULL), NULL))", r#"["a",null]|[]"#),
        ("named_struct('colour', 1).color", "struct<colour:int> has no field `color`; did you mean `colour`?"),
    ]);
}

#[test]
fn each_array_is_sorted_alone() {
    check(&[
        ("sort_array(col(array('b', 'a'), NULL, array(), array('c', NULL, '')))", r#"["a","b"]|NULL|[]|[null,"","c"]"#),
        ("sort_array_by(col(array(struct(1, 9), struct(2, 8), struct(1, 7))), 'col1').col2", "[9,7,8]"),
        ("sort_array_by(col(array(struct(1, 7), struct(2, 8), struct(1, 9))), 'col1', 'col2', 'desc').col2", "[8,9,7]"),
    ]);
}
