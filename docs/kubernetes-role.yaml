# All that Jumpseat needs in a namespace. docs/kubernetes.md says how to give it to someone.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: jumpseat
rules:
  # For --pod, `get` is enough here.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, create, delete]
  # Without `get` it works too, but each pod then costs a kubectl process.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [get, create]
  # Only to say what a slow start is waiting for.
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
  # Only for --storage.
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [get, create, delete]
  # Not for --network host.
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [get, list, create, delete]
