# All that a box needs in the namespace of a Kubernetes host. The pods themselves get no rights.
#
#   kubectl --namespace NAMESPACE apply --filename containers/worker-role.yaml
#   kubectl --namespace NAMESPACE create rolebinding pdx-box --role pdx-box --user USER
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: pdx-box
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs:
      - create # a pod for each run or check
      - watch # until it has started
      - get # to learn why it ended
      - list # to find those that are left over
      - delete
  - apiGroups: [""]
    resources: [pods/exec]
    verbs:
      - get # the stream to the run, which is a WebSocket
      - create # which Kubernetes asks for as well from 1.35
