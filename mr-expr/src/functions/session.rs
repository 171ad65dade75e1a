//! Functions that tell of the session and the program, and those of Hive's that need a JVM or a server.

use mr_core::{DataType, column};

use crate::declare::{Function, Registry};
use crate::{Environment, kernel};

pub fn declare(registry: &mut Registry) {
    registry
        .add(&["current_database"], "current_database()", "The database that USE chose.")
        .examples(&[("current_database()", "default")])
        .tells(|environment| &environment.database);
    registry
        .add(&["current_user", "logged_in_user"], "current_user()", "The name of the user who runs skep.")
        .examples(&[("current_user() = logged_in_user()", "true")])
        .tells(|environment| &environment.user);
    registry
        .add(&["version"], "version()", "The version of Hive that skep follows, and then skep's own.")
        .examples(&[("version() like '3.1.3 skep-%'", "true")])
        .tells(|_| concat!("3.1.3 skep-", env!("CARGO_PKG_VERSION")));
    registry
        .add(&["uuid"], "uuid()", "A random UUID for each row. It is not fit to be a secret.")
        .examples(&[("uuid() like '________-____-4___-____-____________'", "true"), ("uuid() = uuid()", "false")])
        .varies()
        .returns(DataType::String)
        .prepare_with_environment(|_, environment| {
            // The clock joins in, so that equal tasks of different statements give different ids.
            let mut high = fastrand::Rng::with_seed(environment.seed);
            let mut low = fastrand::Rng::with_seed(high.u64(..) ^ environment.now as u64);
            Ok(kernel!(|out| { write_uuid(u128::from(high.u64(..)) << 64 | u128::from(low.u64(..)), out) }))
        });

    registry.refuse(
        &["reflect", "reflect2", "java_method"],
        "it calls Java",
        "use a built-in function, a macro, or a script through TRANSFORM",
    );
    registry.refuse(&["in_file"], "functions do not read files", "load the file into a table, and use IN (SELECT …)");
    registry.refuse(
        &["in_bloom_filter", "assert_true_oom", "cardinality_violation", "enforce_constraint"],
        "it serves Hive's own plans",
        "use IN for a filter, or `assert_true` for a check",
    );
    registry.refuse(
        &["datetime_legacy_hybrid_calendar"],
        "the calendar is Gregorian throughout",
        "shift dates before October 1582 with `date_add`",
    );
    registry.refuse(
        &["create_union", "extract_union"],
        "there is no UNIONTYPE",
        "use `named_struct` with a field for each alternative",
    );
    registry.refuse(
        &["current_groups", "current_authorizer", "restrict_information_schema"],
        "there are no grants or roles",
        "`current_user()` names the user, and file permissions guard the warehouse",
    );
}

impl Function {
    fn tells(&mut self, fact: fn(&Environment) -> &str) {
        self.returns(DataType::String).prepare_with_environment(move |_, environment| {
            let fact = fact(environment).into();
            Ok(Box::new(move |args| Ok(column::repeat(&fact, &DataType::String, args.rows))))
        });
    }
}

/// Version 4, variant 1.
fn write_uuid(random: u128, out: &mut Vec<u8>) {
    let bits = random & !(0xF << 76 | 0x3 << 62) | (0x4 << 76 | 0x2 << 62);
    for (number, byte) in bits.to_be_bytes().into_iter().enumerate() {
        if matches!(number, 4 | 6 | 8 | 10) {
            out.push(b'-');
        }
        out.extend([byte >> 4, byte & 15].map(|digit| b"0123456789abcdef"[usize::from(digit)]));
    }
}
