//! Keys that other tools leave in a bucket, and answers that are not what they seem.

mod store;

use std::sync::Mutex;

use mr_core::settings::Caller;
use store::{Store, serve, serve_for};

const TABLE: [&str; 8] = ["t/", "t//a", "t/b", "t/empty/", "t/p=1/", "t/p=1//c", "t/p=1_$folder$", "t_$folder$"];

fn keys(store: &Mutex<Store>) -> Vec<String> {
    store.lock().unwrap().objects.keys().cloned().collect()
}

#[test]
fn a_key_with_an_empty_name_is_listed_and_read() {
    let (_store, storage) = serve(&TABLE, &[]);
    let entries = storage.list("s3://b/t").unwrap();
    let names = Vec::from_iter(entries.iter().map(|entry| (entry.name(), entry.is_folder)));
    assert_eq!(names, [("b", false), ("empty", true), ("p=1", true), ("∅", true)]);

    let (file, mut contents) = (storage.list(&entries[3].path).unwrap().remove(0), [0; 4]);
    file.open(&*storage).unwrap().read_at(0, &mut contents).unwrap();
    assert_eq!(&contents, b"t//a");
    assert!(storage.stat("s3://b/t/empty").unwrap().unwrap().is_folder);
    assert_eq!(storage.stat("s3://b/t/empty/∅").unwrap(), None);
}

#[test]
fn each_session_signs_with_its_own_variables() {
    let no_keys_set = [("access.key", ""), ("secret.key", "")];
    for key in ["ann", "bob"] {
        let caller =
            Caller::default().with_variables([("AWS_ACCESS_KEY_ID", key), ("AWS_SECRET_ACCESS_KEY", "made-up")]);
        let (store, storage) = serve_for(caller, &["a"], &no_keys_set);
        assert!(storage.stat("s3://b/a").unwrap().is_some());
        assert!(store.lock().unwrap().authorization.as_ref().unwrap().contains(&format!("Credential={key}/")));
    }
}

#[test]
fn a_removed_folder_leaves_no_key() {
    let (store, storage) = serve(&[&TABLE[..], &["t/../up", "t/./here", "t/tab\tbed", "t2/kept"]].concat(), &[]);
    assert!(storage.list("s3://b/t").unwrap_err().message().contains("control character"));
    assert!(storage.remove("s3://b").is_err());
    storage.remove("s3://b/t").unwrap();
    assert_eq!(keys(&store), ["t2/kept"]);
}

#[test]
fn a_move_that_fails_under_status_200_loses_nothing_and_can_be_repeated() {
    for changes in 0.. {
        let (store, storage) = serve(&TABLE, &[]);
        store.lock().unwrap().changes_left = Some(changes);
        let has_failed = storage.rename("s3://b/t", "s3://b/u").is_err();
        store.lock().unwrap().changes_left = None;
        if has_failed {
            storage.rename("s3://b/t", "s3://b/u").unwrap();
        }
        assert_eq!(keys(&store), ["u/", "u//a", "u/b", "u/empty/", "u/p=1/", "u/p=1//c", "u/p=1_$folder$"]);
        assert_eq!(store.lock().unwrap().objects["u/p=1//c"], b"t/p=1//c");
        if !has_failed {
            assert_eq!(changes, 6);
            break;
        }
    }
}

#[test]
fn only_the_requests_that_make_an_object_carry_its_acl() {
    let (store, storage) = serve(&["a"], &[("acl.default", "BucketOwnerFullControl"), ("multipart.size", "5m")]);
    for bytes in [1, 6 << 20] {
        let mut file = storage.create("s3://b/new").unwrap();
        file.write(&vec![0; bytes]).unwrap();
        file.finish(true).unwrap();
    }
    storage.rename("s3://b/a", "s3://b/c").unwrap();
    assert_eq!(store.lock().unwrap().with_acl, ["PUT ", "POST uploads=", "PUT "]);
}
